from phoneval.probes.learning import Example, TrainedProbe

__all__ = ["Example", "TrainedProbe"]
