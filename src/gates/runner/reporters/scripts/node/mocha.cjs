// The reporter for Mocha. It listens to the runner, beside the reporter that the project has chosen.
'use strict';

const { resolve } = require('path');
const { Report, Request, mark } = require('./report.cjs');

/** @typedef {InstanceType<typeof Report>} Report */
/** @typedef {InstanceType<typeof Request>} Request */

/**
 * @typedef {object} Runnable A test or a hook.
 * @property {string} title
 * @property {string} [file]
 * @property {{file?: string}} [parent]
 * @property {() => string[]} [titlePath]
 * @property {() => string} fullTitle
 * @property {() => number} [currentRetry]
 */

/** @typedef {{tests: Runnable[], suites: Suite[]}} Suite */

/** The report of each Mocha that has begun to load its files. @type {WeakMap<object, Report | undefined>} */
const reports = new WeakMap();

/** Starts the report before the files load, since they may take a copy of the environment. @param {any} mocha */
function reportOf(mocha) {
  if (!reports.has(mocha)) {
    const report = Report.start('mocha');
    reports.set(mocha, report);
    if (report) {
      const { skippedFiles, mutants } = new Request();
      if (mutants.length > 0) {
        mark('trials');
        require('./trials.cjs').answerSwitchesIn(global);
      }
      mocha.files = mocha.files.filter((/** @type {string} */ file) => !skippedFiles.has(resolve(file)));
    }
  }
  return reports.get(mocha);
}

/** @param {Suite} suite @param {Request} request */
function narrow(suite, request) {
  if (request.tests.size > 0) suite.tests = suite.tests.filter((test) => request.tests.has(test.title.trim()));
  Reflect.set(suite, '_bail', request.stopsAtFirstFailure);
  for (const child of suite.suites) narrow(child, request);
}

/** @param {import('events').EventEmitter} runner @param {Report} report @param {boolean} isDryRun */
function listen(runner, report, isDryRun) {
  /** A test that has passed may still fail, so each one's last word counts. */
  const results = new Map();
  runner.on('pass', (test) => results.set(test, [isDryRun ? 'skipped' : statusOfPass(test)]));
  runner.on('pending', (test) => results.set(test, ['skipped']));
  runner.on('fail', (test, error) => results.set(test, ['failed', [error]]));
  runner.prependListener('end', () => {
    for (const [test, [status, errors]] of results) report.add(fileOf(test), titlesOf(test), status, errors);
    report.end();
  });
}

/** @param {Runnable} test */
function statusOfPass(test) {
  return test.currentRetry && test.currentRetry() > 0 ? 'flaky' : 'passed';
}

/** @param {Runnable} test */
function fileOf(test) {
  return test.file || (test.parent && test.parent.file) || undefined;
}

/** @param {Runnable} test */
function titlesOf(test) {
  return test.titlePath ? test.titlePath() : [test.fullTitle()];
}

/**
 * Has the runner repeat tests as `trials.cjs` asks. A hook that fails would end its suite, so only the test's own body
 * runs with a mutant.
 * @param {any} runner
 */
function repeatTests(runner) {
  const trials = require('./trials.cjs');
  const { runTest } = runner;
  /** Mocha retries a copy, so this is the test that was copied. @type {object | undefined} */
  let original;
  /** @param {(error?: unknown) => void} done */
  runner.runTest = (done) => {
    const { test } = runner;
    const key = original || test;
    trials.begin(key);
    runTest.call(runner, (/** @type {unknown} */ error) => {
      const next = trials.end(key, !error && !test.pending);
      original = next === 'again' ? key : undefined;
      if (next === 'failed') return done(error);
      test.pending = false;
      test.currentRetry(0);
      test.retries(trials.RETRIES);
      return done(next === 'again' ? trials.AGAIN : undefined);
    });
  };
}

/** @param {any} Mocha */
function attach(Mocha) {
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype;

  /** Returns what records that the file which was loading has thrown. That ends the whole run. @param {any} mocha */
  function watchLoading(mocha) {
    const report = reportOf(mocha);
    let loading = '';
    mocha.suite.on('pre-require', (/** @type {unknown} */ _, /** @type {string} */ file) => (loading = file));
    return (/** @type {unknown} */ error) => {
      if (report) report.add(resolve(loading), [], 'unloaded', [error]);
      if (report) report.end();
      return error;
    };
  }

  /** @param {unknown[]} args */
  Mocha.prototype.loadFiles = function (...args) {
    const recordFailure = watchLoading(this);
    try {
      return loadFiles.apply(this, args);
    } catch (error) {
      throw recordFailure(error);
    }
  };

  if (loadFilesAsync) {
    /** @param {unknown[]} args */
    Mocha.prototype.loadFilesAsync = function (...args) {
      const recordFailure = watchLoading(this);
      return loadFilesAsync.apply(this, args).catch((/** @type {unknown} */ error) => {
        throw recordFailure(error);
      });
    };
  }

  /** @param {unknown[]} args */
  Mocha.prototype.run = function (...args) {
    const report = reportOf(this);
    if (report) this.options.bail = new Request().stopsAtFirstFailure;
    const runner = run.apply(this, args);
    reports.delete(this);
    if (report) {
      const request = new Request();
      narrow(this.suite, request);
      if (request.mutants.length > 0) repeatTests(runner);
      listen(runner, report, this.options.dryRun);
    }
    return runner;
  };
}

module.exports = { attach };
