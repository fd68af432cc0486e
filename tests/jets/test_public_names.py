import inspect

import pytest

import clustergym.jets


@pytest.mark.parametrize("name", sorted(set(clustergym.jets.__all__) - {"ALGORITHMS"}))
def test_docstrings_give_arguments_result_and_example(name):
    public = getattr(clustergym.jets, name)
    returns = inspect.isfunction(public) and inspect.signature(public).return_annotation is not None
    fields = "Attributes:" if hasattr(public, "_fields") and "Args:" not in public.__doc__ else "Args:"
    assert all(part in public.__doc__ for part in [fields, "Example:", *["Returns:"] * returns])
