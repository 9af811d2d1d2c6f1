class InputError(Exception):
    """Something that the user gave can't be used. The message names the file, the place and the cause."""
