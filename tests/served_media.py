"""The ways in which clients send pictures and recordings."""

import base64

TRANSCRIPTIONS, TRANSLATIONS = "/v1/audio/transcriptions", "/v1/audio/translations"


def data_url(file):
    return "data:image/png;base64," + base64.b64encode(file).decode()


def shown(file, **members):
    return {"type": "image_url", "image_url": {"url": data_url(file), **members}}


def spoken(file):
    audio = {"data": base64.b64encode(file).decode(), "format": "wav"}
    return {"type": "input_audio", "input_audio": audio}


def written(text):
    return {"type": "text", "text": text}


def form_part(name, content, boundary=b"edge"):
    disposition = b'Content-Disposition: form-data; name="%s"' % name
    return b"--%s\r\n%s\r\n\r\n%s\r\n" % (boundary, disposition, content)


def form_of(**fields):
    """Its boundary is "edge"."""
    parts = [form_part(name.encode(), content) for name, content in fields.items()]
    return b"".join(parts) + b"--edge--\r\n"
