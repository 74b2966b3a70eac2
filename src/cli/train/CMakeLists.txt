target_sources(takt_cli PRIVATE
    calibration.c
    examples.c
    features.c
    fit.c
    folds.c
    labels.c
    no_blas.c
    notes.c
    report.c
    validation.c
)

# LIBLINEAR's shared library would make every command load libstdc++ and a BLAS. Its archive needs
# only libsupc++, the part of libstdc++ that has `new` and exceptions.
find_library(LINEAR_LIBRARY NAMES liblinear.a linear REQUIRED)
target_link_libraries(takt_cli PRIVATE ${LINEAR_LIBRARY} supc++)
if(NOT WIN32)
    # Hidden, or C++ that is loaded later, such as ONNX Runtime, could throw with half of each copy.
    target_link_options(takt_cli PRIVATE -static-libgcc LINKER:--exclude-libs,libsupc++.a)
endif()
