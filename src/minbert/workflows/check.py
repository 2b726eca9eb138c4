"""`check`: the audit and an estimate of the time, with no weights downloaded."""

from minbert.audit import Audit, audit
from minbert.config import Config
from minbert.runtime.hardware import choose_hardware
from minbert.runtime.process import tune_process
from minbert.training.estimate import Estimate, estimate
from minbert.training.plan import Plan, make_plan
from minbert.training.processes import Processes


def check(config: Config) -> tuple[Plan, Audit, Estimate]:
    tune_process()
    plan = make_plan(config, choose_hardware(config.train.device, config.train.precision))
    return plan, audit(plan), estimate(plan.job(Processes(), pretrained=False))
