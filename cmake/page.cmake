# Builds the viewer's page into page.c. All happens in a copy of web/ in the build folder, so that
# the source tree is only read.
set(web ${PROJECT_SOURCE_DIR}/web)
set(web_copy ${PROJECT_BINARY_DIR}/web)
set(web_packages ${web}/package.json ${web}/package-lock.json ${web}/.npmrc)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/* ${web}/scripts/*)
# Rewritten only when it changes, so that removing a file counts as a change too.
file(CONFIGURE OUTPUT ${web_copy}/sources.txt CONTENT "${web_sources}")

add_custom_command(OUTPUT ${web_copy}/installed
    COMMAND ${CMAKE_COMMAND} -E copy ${web_packages} .
    COMMAND ${TICKLINE_NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-update-notifier --loglevel=error
    COMMAND ${CMAKE_COMMAND} -E touch installed
    DEPENDS ${web_packages}
    WORKING_DIRECTORY ${web_copy}
    COMMENT "Fetching the page's packages" VERBATIM)

set(page_source ${web_copy}/page.c)
add_custom_command(OUTPUT ${page_source}
    COMMAND ${CMAKE_COMMAND} -E rm -rf src scripts page
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${web}/src src
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${web}/scripts scripts
    COMMAND ${CMAKE_COMMAND} -E copy ${web}/tsconfig.json .
    COMMAND ${TICKLINE_NPM} run --silent --no-update-notifier build -- page
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${web_copy}/page -DOUTPUT=${page_source} -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    DEPENDS ${web_copy}/installed ${web_copy}/sources.txt ${web_sources} ${web}/tsconfig.json
            ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    WORKING_DIRECTORY ${web_copy}
    COMMENT "Building the viewer's page" VERBATIM)
