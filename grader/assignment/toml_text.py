"""Keys, values and comments for the TOML files that the grader writes. `tomllib` only reads."""

import json
import re


def toml_value(value: object) -> str:
    match value:
        case dict():
            return (
                f"{{ {', '.join(f'{toml_key(key)} = {toml_value(item)}' for key, item in value.items())} }}"
            )
        case list() | tuple():
            return f"[{', '.join(map(toml_value, value))}]"
        case float() if value.is_integer():
            return str(int(value))
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def toml_key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else toml_value(key)


def toml_comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)
