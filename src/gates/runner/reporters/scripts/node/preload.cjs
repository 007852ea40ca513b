// Node loads this before each program of a check. It waits for a test runner to appear, and attaches its reporter.
'use strict';

const fs = require('fs');
const Module = require('module');
const path = require('path');
const { isMainThread } = require('worker_threads');

/** The reporters that attach to a module, by the end of its path. @type {[RegExp, string][]} */
const BY_MODULE = [
  [/\/jest-config\/build\/index\.js$/, './jest.cjs'],
  [/\/mocha\/lib\/mocha\.c?js$/, './mocha.cjs'],
  [/\/jasmine\/lib\/(jasmine|parallel_runner)\.js$/, './jasmine.cjs'],
  [/\/tape\/lib\/results\.js$/, './tape.cjs'],
];

/** Those that attach before a program starts, by its path. The group is its package. @type {[RegExp, string][]} */
const BY_PROGRAM = [
  [/^(.*\/vitest)\/(vitest\.mjs|dist\/cli\.m?js)$/, './vitest.cjs'],
  [/^(.*\/ava)\/(entrypoints\/)?cli\.m?js$/, './ava.cjs'],
  [/^(.*\/(@playwright\/test|playwright))\/cli\.js$/, './playwright.cjs'],
];

/** Node's loader, whose functions are not in its published types. @type {any} */
const loader = Module;

function watchModules() {
  const load = loader.prototype.load;
  /** @this {Module} @param {string} file */
  loader.prototype.load = function (file) {
    const loaded = load.call(this, file);
    const found = BY_MODULE.find(([pattern]) => pattern.test(file));
    if (found) require(found[1]).attach(this.exports);
    return loaded;
  };
}

function watchProgram() {
  const program = fs.existsSync(process.argv[1] || '') ? fs.realpathSync(process.argv[1]) : '';
  for (const [pattern, reporter] of BY_PROGRAM) {
    const match = pattern.exec(program);
    if (!match) continue;
    const runMain = loader.runMain;
    /** @param {unknown[]} args */
    loader.runMain = (...args) => {
      const start = () => setImmediate(() => runMain(...args));
      // A version that cannot be attached to runs as it is, and reports nothing.
      require(reporter).attach(match[1]).then(start, start);
    };
  }
}

/** Gets the reporters past a launcher that sets `NODE_OPTIONS` or puts its own `node` first, as Yarn does. */
function observeChildren() {
  const { KIT, PRELOAD, isObserved } = require('./report.cjs');
  const shim = path.join(KIT, 'shims/node');
  if (!isObserved(process.env.PATH)) return;
  process.env.PATH = `${shim}:${process.env.PATH}`;

  /** @type {any} */
  const children = require('child_process').ChildProcess.prototype;
  const spawn = children.spawn;
  /** @param {{envPairs?: string[]}} options */
  children.spawn = function (options) {
    const pairs = options.envPairs || [];
    /** @param {string} name */
    const valueOf = (name) => (pairs.find((pair) => pair.startsWith(`${name}=`)) || '').slice(name.length + 1);
    const searchPath = valueOf('PATH');
    if (isObserved(searchPath)) {
      const shims = searchPath.split(':').filter((folder) => folder.startsWith(path.dirname(shim)));
      const nodeOptions = valueOf('NODE_OPTIONS');
      options.envPairs = [
        ...pairs.filter((pair) => !/^(PATH|NODE_OPTIONS)=/.test(pair)),
        `PATH=${[...new Set([...shims, ...searchPath.split(':')])].join(':')}`,
        `NODE_OPTIONS=${nodeOptions.includes(PRELOAD) ? nodeOptions : `${PRELOAD} ${nodeOptions}`.trim()}`,
      ];
    }
    return spawn.call(this, options);
  };
}

function main() {
  if (process.env.TAP_CHILD_ID) {
    // The package `tap` has started this file, and prints its results itself.
    require('./report.cjs').hideReporters();
    return;
  }
  const isTestFile = require('./node_test.cjs').attach();
  if (isTestFile) return;
  observeChildren();
  watchModules();
  watchProgram();
}

// Bun and Deno may obey `NODE_OPTIONS` too, and Deno would refuse even a look at the environment.
if (isMainThread && !process.versions.bun && !process.versions.deno) main();
