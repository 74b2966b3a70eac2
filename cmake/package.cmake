# The layouts that packaging/make_packages.py asks for with `cmake --install --component`. They let
# one build serve every package, whatever prefix and folders it was configured with.
function(takt_package_layout layout library_folder zsh_folder)
    set(CMAKE_INSTALL_BINDIR bin)
    set(CMAKE_INSTALL_LIBDIR ${library_folder})
    set(CMAKE_INSTALL_INCLUDEDIR include)
    set(CMAKE_INSTALL_DATADIR share)
    set(CMAKE_INSTALL_DOCDIR share/doc/takt)
    takt_install(${layout} COMPONENT ${layout} EXCLUDE_FROM_ALL)
endfunction()

takt_package_layout(portable lib site-functions)
if(CMAKE_LIBRARY_ARCHITECTURE)
    takt_package_layout(debian lib/${CMAKE_LIBRARY_ARCHITECTURE} vendor-completions)
    # Only here is the program where the unit expects it. Nothing enables the unit.
    install(FILES deploy/takt.service DESTINATION lib/systemd/system
            COMPONENT debian EXCLUDE_FROM_ALL)
endif()
