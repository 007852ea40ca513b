// The reporter for `node:test`. It listens in the process of each test file, so it does not matter what starts the
// file, or which reporters the command names.
'use strict';

const { Readable } = require('stream');
const { Report, Request } = require('./report.cjs');

/** @typedef {InstanceType<typeof Report>} Report */

/**
 * @typedef {object} TestEvent
 * @property {string} name
 * @property {number} nesting
 * @property {string} [file]
 * @property {unknown} [skip]
 * @property {unknown} [todo]
 * @property {unknown} [expectFailure]
 * @property {{type?: string, error?: {failureType?: string, cause?: unknown}}} [details]
 */

class Listener {
  /**
   * @param {Report} report
   * @param {string | undefined} file The file that holds the tests, if this process runs only one.
   */
  constructor(report, file) {
    this.report = report;
    this.file = file;
    /** The titles of the latest test and its suites. @type {string[]} */
    this.titles = [];
    this.unreported = 0;
    this.hasResults = false;
    /** @type {unknown[]} */
    this.uncaught = [];
    process.on('uncaughtExceptionMonitor', (error) => this.uncaught.push(error));
    process.on('exit', (code) => this.onExit(Number(process.exitCode) || code));
  }

  /** @param {string} type @param {TestEvent} test */
  onEvent(type, test) {
    if (type === 'test:start') {
      this.titles.splice(test.nesting, Infinity, test.name);
    } else if (type === 'test:enqueue') {
      this.unreported += this.file ? 1 : 0;
    } else if (type === 'test:pass' || type === 'test:fail') {
      this.unreported -= 1;
      this.onResult(test, type === 'test:fail');
    }
  }

  /** @param {TestEvent} test @param {boolean} failed */
  onResult(test, failed) {
    const { type, error } = test.details || {};
    const isExcused = [test.skip, test.todo, test.expectFailure].some((mark) => mark !== undefined && mark !== false);
    this.hasResults = true;
    // A suite is a result only when it fails for a reason of its own.
    if (type === 'suite' && (!error || error.failureType === 'subtestsFailed')) return;
    const titles = [...this.titles.slice(0, test.nesting), test.name];
    const errors = error ? [error.cause || error] : [];
    const file = this.file || test.file;
    if (test.nesting === 0 && file && (file === test.name || file.endsWith(`/${test.name}`)) && failed) {
      this.report.add(file, [], 'unloaded', errors);
    } else if (isExcused) {
      this.report.add(file, titles, 'skipped');
    } else {
      this.report.add(file, titles, failed ? 'failed' : 'passed', errors);
    }
  }

  /** @param {number} code */
  onExit(code) {
    if (!this.hasResults && this.unreported === 0) {
      // Node counts a file that declares no test as one.
      if (this.file) this.report.add(this.file, [], code === 0 ? 'passed' : 'unloaded', this.uncaught);
    } else if (this.unreported > 0) {
      this.report.add(this.file, [], 'unfinished', this.uncaught);
    } else if (code !== 0 && !this.report.hasFailure && this.file) {
      this.report.add(this.file, [], 'failed', this.uncaught);
    }
    this.report.end();
  }
}

/**
 * Calls `listen` when the stream of the process's tests is made, and passes each event to what that returns. Node
 * has no public way to add a reporter from within, but the stream is a `Readable`, whose constructor sets a state.
 * @param {() => Listener | undefined} listen
 */
function onTestsStream(listen) {
  const name = '_readableState';
  Object.defineProperty(Readable.prototype, name, {
    configurable: true,
    set(value) {
      Object.defineProperty(this, name, { value, configurable: true, enumerable: true, writable: true });
      if (this.constructor.name !== 'TestsStream') return;
      Reflect.deleteProperty(Readable.prototype, name);
      const listener = listen();
      const emit = this.emit;
      /** @param {string} type @param {any[]} args */
      this.emit = (type, ...args) => {
        if (listener) listener.onEvent(type, args[0]);
        return emit.call(this, type, ...args);
      };
    },
  });
}

/** @param {string | undefined} file */
function listenerFor(file) {
  const report = Report.start('node');
  return report && new Listener(report, file);
}

/** Returns whether this process is one that `node --test` has started for a file. */
function attach() {
  const file = process.argv[1];
  if (process.env.NODE_TEST_CONTEXT) {
    const request = new Request();
    if (request.skippedFiles.has(file) || request.isSettled()) process.exit(0);
    const listener = listenerFor(file);
    onTestsStream(() => listener);
    return true;
  }
  const options = [...process.execArgv, process.env.NODE_OPTIONS].join(' ');
  const leavesTestsToChildren = process.execArgv.includes('--test') && !/test-isolation[= ]none/.test(options);
  if (!leavesTestsToChildren) onTestsStream(() => listenerFor(undefined));
  return false;
}

module.exports = { attach };
