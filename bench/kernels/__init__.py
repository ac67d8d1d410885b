"""Single operations through plain pointers, against clang and the libraries."""
