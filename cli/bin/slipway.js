#!/usr/bin/env node
/// <reference types="node" />
// Plain syntax only: this file has to run on a Node that is too old for the rest, in order to say so.
// It is CommonJS, by the package.json beside it.
const { existsSync } = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');

const [major, minor] = process.versions.node.split('.').map(Number);
const root = path.join(__dirname, '..', '..');
const main = path.join(root, 'dist', 'cli', 'main.js');

function refuse(message) {
  process.stderr.write(`error: ${message}\n`);
  process.exit(1);
}

if (major < 20 || (major === 20 && minor < 19)) {
  refuse(`Slipway needs Node 20.19 or later, and this is Node ${process.versions.node}.`);
}
if (!existsSync(main)) refuse(`Slipway is not built. Run \`npm ci\` in ${root}.`);

void import(pathToFileURL(main).href);
