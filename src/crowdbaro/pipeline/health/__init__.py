"""Notice a picture that can't be believed, since the network would count it as empty or calm ground."""


class UnusablePictureError(Exception):
    """Frames arrive, and nothing can be measured in them. The message says why."""
