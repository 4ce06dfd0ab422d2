#!/usr/bin/env bash
# usage: prepare_browser.sh WEB COPY NPM
# Copies web/ to the build folder and installs its packages there, for the browser tests to run in.
set -euo pipefail
web=$1 copy=$2 npm=$3
mkdir -p "$copy"
cd "$copy"
rm -rf scripts src tests
cp -R "$web"/{.npmrc,package.json,package-lock.json,tsconfig.json,scripts,src,tests} .
chmod -R u+w .npmrc ./*.json scripts src tests
if ! cmp -s package-lock.json node_modules/.installed; then
    "$npm" ci --ignore-scripts --prefer-offline --loglevel=error
    cp package-lock.json node_modules/.installed
fi
