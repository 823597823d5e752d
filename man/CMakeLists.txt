find_program(LOWDOWN_PROGRAM lowdown REQUIRED)

# NAME.SECTION.md reads as it is on a forge. For man, its title goes, and its sections move up a level.
# Underscores are hidden from lowdown, which would take those in a name for emphasis.
# Hyphenation is off, since it would break names.
file(GLOB pages CONFIGURE_DEPENDS *.md)
set(built "")
foreach(page IN LISTS pages)
  cmake_path(GET page STEM title)
  cmake_path(GET page STEM LAST_ONLY name)
  string(REGEX MATCH "[0-9]$" section ${name})
  add_custom_command(OUTPUT ${name} DEPENDS ${page} VERBATIM
    COMMAND sed -e 1d -e "s/^## /# /" -e s/_/LOWLINE/g ${page} |
      ${LOWDOWN_PROGRAM} -s -Tman -o ${name} -M title=${title} -M section=${section} -M source=hcafs
      --out-no-smarty --parse-no-super --parse-no-metadata --parse-no-autolink --nroff-nolinks
    COMMAND sed -i -e s/LOWLINE/_/g -e "/^\\.TH/i .nr HY 0" -e "/^\\.TH/a .nh" ${name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  list(APPEND built ${name})
endforeach()
add_custom_target(man ALL DEPENDS ${built})
