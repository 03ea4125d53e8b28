"""Small input files for the tests of readers."""


def put(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def textgrid(*tiers):
    """A short-form TextGrid of (name, labels) tiers, in which each label lasts one second."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, 9, "<exists>"]
    lines.append(len(tiers))
    for name, labels in tiers:
        lines += ['"IntervalTier"', f'"{name}"', 0, 9, len(labels)]
        for start, label in enumerate(labels):
            lines += [start, start + 1, '"' + label.replace('"', '""') + '"']
    return "".join(f"{line}\n" for line in lines)


def elan(times, *tiers):
    """An ELAN file of (name, parent, annotations) tiers. Slot `tsN` has the time `times[N]`.

    An annotation is (id, label, start slot, end slot) or (id, label, parent id, previous id).
    """
    parts = [
        '<ANNOTATION_DOCUMENT VERSION="3.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
        ' xsi:noNamespaceSchemaLocation="EAFv3.0.xsd"><TIME_ORDER>'
    ]
    for slot, time in enumerate(times):
        value = "" if time is None else f' TIME_VALUE="{time}"'
        parts.append(f'<TIME_SLOT TIME_SLOT_ID="ts{slot}"{value}/>')
    parts.append("</TIME_ORDER>")
    for name, parent, annotations in tiers:
        parts.append(f'<TIER TIER_ID="{name}"' + (f' PARENT_REF="{parent}">' if parent else ">"))
        parts += [_annotation(*annotation) for annotation in annotations]
        parts.append("</TIER>")
    return "\n".join([*parts, "</ANNOTATION_DOCUMENT>"])


def _annotation(key, label, first, second):
    if isinstance(first, int):
        tag, links = "ALIGNABLE", f'TIME_SLOT_REF1="ts{first}" TIME_SLOT_REF2="ts{second}"'
    else:
        previous = f' PREVIOUS_ANNOTATION="{second}"' if second else ""
        tag, links = "REF", f'ANNOTATION_REF="{first}"{previous}'
    return (
        f'<ANNOTATION><{tag}_ANNOTATION ANNOTATION_ID="{key}" {links}>'
        f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE></{tag}_ANNOTATION></ANNOTATION>"
    )
