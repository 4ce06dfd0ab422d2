#!/usr/bin/env bash
# Checks all the Java in the repository (Debian, Ubuntu: checkstyle). The compiler's own warnings
# are errors in a build with TICKLINE_WERROR.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Not module-info.java, which checkstyle cannot parse.
if ! findings=$(checkstyle -c bindings/java/checkstyle.xml bindings/java/src/dev {bench,examples,tests}/java 2>&1); then
    printf '%s\n' "$findings" >&2
    exit 1
fi
