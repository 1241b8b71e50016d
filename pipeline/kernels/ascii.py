"""What kernels need to know of ASCII. Each test takes a byte or a code point."""

from pipeline.kernels.jit import inline

#: How far the full-width forms of `!` to `~` lie above them.
FULL_WIDTH_SHIFT = 0xFEE0


@inline
def is_digit(point: int) -> bool:
    return 48 <= point <= 57


@inline
def is_letter(point: int) -> bool:
    return 97 <= point | 32 <= 122


@inline
def is_alphanumeric(point: int) -> bool:
    return is_letter(point) | is_digit(point)
