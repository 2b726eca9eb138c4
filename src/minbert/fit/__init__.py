"""From a plan to a trained model: held-out answers, the choice of a way to fit, and calibration."""
