"""Our declarations of ONNX Runtime's functions, against its own header."""

import os
import re

import pytest
from support import ROOT, run

TABLE = ROOT / "src/onnx/ort_table.h"
CONSTANTS = {
    "TAKT_ORT_LOG_ERROR": "ORT_LOGGING_LEVEL_ERROR",
    "TAKT_ORT_LOG_FATAL": "ORT_LOGGING_LEVEL_FATAL",
    "TAKT_ORT_ARENA_ALLOCATOR": "OrtArenaAllocator",
    "TAKT_ORT_DEFAULT_MEMORY": "OrtMemTypeDefault",
    "TAKT_ORT_FLOAT": "ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT",
    "TAKT_ORT_INT32": "ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32",
    "TAKT_ORT_INT64": "ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64",
}


def entries():
    """Their name for each of our members."""
    body = TABLE.read_text().partition("struct ort_table {")[2].partition("}")[0]
    names = {name: name for name in re.findall(r"\*([A-Z]\w+)[);]", body)}
    for provider in ("CUDA", "TensorRT"):
        names[f"{provider.lower()}.append"] = f"SessionOptionsAppendExecutionProvider_{provider}_V2"
        for verb in ("Create", "Update", "Release"):
            names[f"{provider.lower()}.{verb.lower()}"] = f"{verb}{provider}ProviderOptions"
    return names


def test_every_entry_is_in_its_place():
    header = os.environ.get("TAKT_ONNXRUNTIME_HEADER")
    if not header:
        pytest.skip("needs TAKT_ONNXRUNTIME_HEADER, the path of onnxruntime_c_api.h")
    assert len(entries()) > 40
    claims = [f"(int){ours} == (int){theirs}" for ours, theirs in CONSTANTS.items()]
    for ours, theirs in entries().items():
        claims.append(f"offsetof(ort_table, {ours}) == offsetof(OrtApi, {theirs})")
    source = "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    includes = [f"-I{ROOT}/include", f"-I{ROOT}/src", "-include", TABLE, "-include", header]
    run("cc", "-fsyntax-only", *includes, "-xc", "-", stdin=source)
