"""-mcpu and -mattr, which become attributes of each function."""

from matrixopt.ir.module import Definition, Module


def set_cpu(text: str, cpu: str | None, features: str | None) -> str:
    """As in opt, a function keeps a CPU that it names, and the features are added to its own."""
    module = Module(text)
    for definition in module.definitions:
        _set_cpu(definition, cpu, features)
    return str(module)


def _set_cpu(definition: Definition, cpu: str | None, features: str | None) -> None:
    attributes = definition.attributes
    if cpu and '"target-cpu"' not in attributes:
        definition.update_attributes({'"target-cpu"': cpu})
    if features:
        own = attributes.get('"target-features"')
        definition.update_attributes({'"target-features"': f"{own},{features}" if own else features})
