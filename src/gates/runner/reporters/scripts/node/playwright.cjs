// The reporter for Playwright Test, which adds the one that a variable names to the project's own.
'use strict';

const { Report } = require('./report.cjs');

/**
 * @typedef {object} Test
 * @property {() => string[]} titlePath The root, the project, the file, the suites and the test.
 * @property {() => 'skipped' | 'expected' | 'unexpected' | 'flaky'} outcome
 * @property {string} expectedStatus
 * @property {{errors: unknown[]}[]} results
 * @property {Suite} parent
 */

/** @typedef {{parent?: Suite, location?: {file: string}, allTests: () => Test[]}} Suite */

/** @param {Test} test @returns {import('./report.cjs').Status} */
function statusOf(test) {
  const outcome = test.outcome();
  if (outcome === 'expected') return test.expectedStatus === 'passed' ? 'passed' : 'skipped';
  return outcome === 'unexpected' ? 'failed' : outcome;
}

/** The file that Playwright loaded, which need not be the one that declared the test. @param {Suite} suite */
function fileOf(suite) {
  let file;
  for (let outer = suite; outer.location && outer.parent; outer = outer.parent) file = outer.location.file;
  return file;
}

class PlaywrightReporter {
  constructor() {
    delete process.env.PW_TEST_REPORTER;
    this.report = Report.start('playwright');
  }

  printsToStdio() {
    return false;
  }

  /** @param {unknown} _config @param {Suite} suite */
  onBegin(_config, suite) {
    this.suite = suite;
  }

  /** @param {{location?: {file: string}}} error */
  onError(error) {
    if (this.report && error.location) this.report.add(error.location.file, [], 'unloaded', [error]);
  }

  onEnd() {
    if (!this.report) return;
    for (const test of this.suite ? this.suite.allTests() : []) {
      const [, project, , ...titles] = test.titlePath();
      const errors = test.results.length > 0 ? test.results[test.results.length - 1].errors : [];
      this.report.add(fileOf(test.parent), [project, ...titles].filter(Boolean), statusOf(test), errors);
    }
    this.report.end();
  }

  static async attach() {
    const runsTests = process.argv[2] === 'test' && !process.argv.includes('--list');
    if (runsTests && !process.env.PW_TEST_REPORTER) process.env.PW_TEST_REPORTER = __filename;
  }
}

module.exports = PlaywrightReporter;
