"""One exception per layer. Each message names the cause and, where there is one, the remedy."""


class TCError(Exception):
    """A refusal that is fit to show to the user as it is."""


class SettingsError(TCError, ValueError):
    """A setting, an option or a file that the user wrote is not valid."""


class SensorError(TCError, ValueError):
    """A message or a picture cannot be turned into a vector."""


class LearningError(TCError, ValueError):
    """The examples cannot be learned from, or a query does not fit the model."""


class StorageError(TCError):
    """A data file or a model file cannot be read or written."""


class BagError(TCError):
    """A bag cannot be read, or lacks the topics that are needed."""


class GraphError(TCError):
    """A running node cannot be reached, or refused a request."""


class MissingLibraryError(TCError):
    """A feature needs a library that is not installed."""

    def __init__(self, feature: str, package: str) -> None:
        super().__init__(feature, package)

    def __str__(self) -> str:
        feature, package = self.args
        return f"{feature} needs a library that is not installed. Run: pip install {package}"
