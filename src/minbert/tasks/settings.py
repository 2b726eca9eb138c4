"""The settings that only some kinds of task take, by the names that kinds and messages know them by."""

from minbert.config.layout import OF_CLASSES, OF_LABEL_SETS, OF_SEVERAL_COLUMNS
from minbert.config.schema import HeadConfig, TaskConfig

PAIRS, HEAD, COSINE, COLUMNS = "second text column", "head", "cosine head", "several label columns"
FOR_ROWS = frozenset({PAIRS, HEAD, "extra_columns"})  # of a kind with one answer a row
FOR_CLASSES = frozenset(
    {"label_names", "codebook", "descriptions", "class_weights", "target_precision"}
    | {f'layout = "{layout}"' for layout in OF_CLASSES}
)
FOR_LABEL_SETS = frozenset({COLUMNS, "label_separator"} | {f'layout = "{name}"' for name in OF_LABEL_SETS})
FOR_ONE_CLASS = frozenset({"order", "head.single_logit"})
ADVICE = {
    COLUMNS: 'Or set layout = "column_per_coder", or make a task of each.',
    "target_precision": "Other answers are never just right or wrong, so go by their confidence or interval.",
}


def settings_used(task: TaskConfig) -> list[str]:
    files = [*task.train, *task.dev, *task.test]
    layouts = [task.layout if file.layout is None else file.layout for file in files]
    some_kinds = FOR_ROWS | FOR_CLASSES | FOR_LABEL_SETS | FOR_ONE_CLASS
    used = {key: getattr(task, key) for key in TaskConfig.model_fields if key in some_kinds}
    used |= {f'layout = "{step}"': step in OF_CLASSES | OF_LABEL_SETS for steps in layouts for step in steps}
    used |= {
        PAIRS: len(task.text) == 2,
        HEAD: task.head.model_dump() != HeadConfig().model_dump(),
        COSINE: task.head.traits.compares_pair,
        "head.single_logit": task.head.single_logit,
        COLUMNS: any(
            len(file.label or task.label) > 1 and OF_SEVERAL_COLUMNS.isdisjoint(steps)
            for file, steps in zip(files, layouts, strict=True)
        ),
    }
    return [name for name, value in used.items() if value]
