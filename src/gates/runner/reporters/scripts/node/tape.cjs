// The reporter for tape. Its TAP has a point for each assertion, and names no files; this has a result for each test.
'use strict';

const { fileURLToPath } = require('url');
const { Report } = require('./report.cjs');

/** @typedef {import('events').EventEmitter & {name: string, _skip?: boolean, _todo?: boolean}} Test */
/** @typedef {{ok: boolean, name?: string, skip?: unknown, todo?: unknown, at?: string, error?: unknown}} Assertion */
/** @typedef {{file?: string, titles: string[], test: Test, errors: unknown[], hasEnded: boolean}} Entry */

/** The outermost file of the project that is on the stack before the loader, which is the one that is loading. */
function declaringFile() {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 50;
  const frames = String(new Error().stack).split('\n').slice(1);
  Error.stackTraceLimit = limit;
  let file;
  for (const frame of frames) {
    const place = (/(?:\(|at )(?:async )?((?:file:\/\/)?\/.*):\d+:\d+\)?$/.exec(frame) || [])[1];
    if (!place && file && /node:|internal\/modules/.test(frame)) break;
    if (place && !place.includes('/node_modules/') && !place.includes(__dirname)) file = place;
  }
  return file && file.startsWith('file:') ? fileURLToPath(file) : file;
}

/** @param {Entry[]} entries @param {Test} test @param {string | undefined} file @param {string[]} suites */
function watch(entries, test, file, suites) {
  /** @type {Entry} */
  const entry = { file, titles: [...suites, test.name], test, errors: [], hasEnded: false };
  test.once('prerun', () => entries.push(entry));
  test.once('end', () => (entry.hasEnded = true));
  test.on('test', (child) => watch(entries, child, file, entry.titles));
  test.on('result', (/** @type {Assertion | string} */ result) => {
    if (typeof result !== 'string' && !result.ok && !result.todo && !result.skip) {
      entry.errors.push(result.error || `${result.name} at ${result.at}`);
    }
  });
}

/** @param {Entry} entry @returns {import('./report.cjs').Status} */
function statusOf({ test, errors, hasEnded }) {
  if (errors.length > 0) return 'failed';
  if (test._skip || test._todo) return 'skipped';
  return hasEnded ? 'passed' : 'unfinished';
}

/** @param {any} Results */
function attach(Results) {
  const { push } = Results.prototype;
  /** @type {Entry[]} */
  const entries = [];
  /** The first harness. Any other is made by a test. @type {unknown} */
  let harness;

  /** @param {Test} test */
  Results.prototype.push = function (test) {
    const report = harness ? undefined : Report.start('tape');
    if (report) {
      harness = this;
      // Tape's own listener ends the process.
      process.prependListener('exit', () => {
        for (const entry of entries) report.add(entry.file, entry.titles, statusOf(entry), entry.errors);
        report.end();
      });
    }
    if (harness === this) watch(entries, test, declaringFile(), []);
    return push.call(this, test);
  };
}

module.exports = { attach };
