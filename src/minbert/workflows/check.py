"""`check`: the audit and an estimate of the time, with no weights downloaded."""

from minbert.config import Config
from minbert.encoder.hardware import choose_hardware
from minbert.encoder.process import tune_process
from minbert.training.estimate import Estimate, estimate
from minbert.training.processes import Processes
from minbert.workflows.audit import Audit, audit
from minbert.workflows.plan import Plan, make_plan


def check(config: Config) -> tuple[Plan, Audit, Estimate]:
    tune_process()
    plan = make_plan(config, choose_hardware(config.train.device, config.train.precision))
    return plan, audit(plan), estimate(plan.job(Processes(), pretrained=False))
