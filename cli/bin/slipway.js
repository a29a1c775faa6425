#!/usr/bin/env node
/// <reference types="node" />
// Plain syntax only: this file has to run on a Node that is too old for the rest, in order to say so.
// It is CommonJS, by the package.json beside it, so that a quick command never starts the module loader.
const { existsSync, readFileSync } = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { Script } = require('node:vm');

const [major, minor] = process.versions.node.split('.').map(Number);
const root = path.join(__dirname, '..', '..');
const [main, quick, quickCache] = ['main.js', 'quick.js', 'quick.cache'].map((name) =>
  path.join(root, 'dist', 'cli', name),
);

function refuse(message) {
  process.stderr.write(`error: ${message}\n`);
  process.exit(1);
}

if (major < 20 || (major === 20 && minor < 19)) {
  refuse(`Slipway needs Node 20.19 or later, and this is Node ${process.versions.node}.`);
}
if (!existsSync(main)) refuse(`Slipway is not built. Run \`npm ci\` in ${root}.`);

// The commands of cli/quick.ts. V8 ignores a cache that another version of Node made, and compiles instead.
if (['get', 'history', 'wait'].includes(process.argv[2]) && existsSync(quickCache)) {
  const script = new Script(readFileSync(quick, 'latin1'), {
    filename: quick,
    cachedData: readFileSync(quickCache),
  });
  script.runInThisContext()(require, pathToFileURL(quick).href, true);
} else {
  void import(pathToFileURL(main).href);
}
