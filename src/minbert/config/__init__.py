"""What a run is asked to do: the settings (`schema`) and the TOML files that hold them (`files`)."""

from minbert.config.schema import Config, HeadConfig, Source, Stage, TaskConfig, TrainConfig

__all__ = ["Config", "HeadConfig", "Source", "Stage", "TaskConfig", "TrainConfig"]
