// The reporter for Jasmine.
'use strict';

const { fileURLToPath } = require('url');
const { Report } = require('./report.cjs');

/** @typedef {InstanceType<typeof Report>} Report */

/**
 * @typedef {object} Result That of a spec or of a suite.
 * @property {string} id
 * @property {string} description
 * @property {string} status
 * @property {string} [filename]
 * @property {string | null} [parentSuiteId]
 * @property {unknown[]} failedExpectations
 */

class JasmineReporter {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.reporterCapabilities = { parallel: true };
    /** The titles of each suite and those around it, by its id. @type {Map<string, string[]>} */
    this.suites = new Map();
    /** The ids of the suites that are running, for versions whose results name no parent. @type {string[]} */
    this.open = [];
    /** @type {{result: Result, titles: string[]}[]} */
    this.results = [];
  }

  /** @param {Result} result */
  titlesOf(result) {
    const parent = result.parentSuiteId === undefined ? this.open[this.open.length - 1] : result.parentSuiteId;
    // In a parallel run, a result's own id starts with its worker's, and that of its parent does not.
    const worker = result.id.replace(/(spec|suite)\d+$/, '');
    const suites = this.suites.get(`${worker}${parent}`) || this.suites.get(`${parent}`) || [];
    return [...suites, result.description];
  }

  /** @param {Result} result */
  suiteStarted(result) {
    this.suites.set(result.id, this.titlesOf(result));
    this.open.push(result.id);
  }

  /** @param {Result} result */
  suiteDone(result) {
    this.open.pop();
    if (result.failedExpectations.length > 0) this.results.push({ result, titles: this.titlesOf(result) });
  }

  /** @param {Result} result */
  specDone(result) {
    this.results.push({ result, titles: this.titlesOf(result) });
  }

  jasmineDone() {
    // Specs run in a random order, and namesakes are told apart by their place.
    this.results.sort((one, other) => one.result.id.localeCompare(other.result.id, 'en', { numeric: true }));
    for (const { result, titles } of this.results) {
      const { filename, status, failedExpectations } = result;
      const file = filename && filename.startsWith('file:') ? fileURLToPath(filename) : filename;
      const outcome = status === 'passed' || status === 'failed' ? status : 'skipped';
      this.report.add(file, titles, outcome, failedExpectations);
    }
    this.report.end();
  }
}

/** @param {any} Runner Jasmine, or its parallel runner. */
function attach(Runner) {
  const { execute } = Runner.prototype;
  /** @param {unknown[]} args */
  Runner.prototype.execute = function (...args) {
    const report = Report.start('jasmine');
    if (report && this.env) {
      // A helper may clear the reporters, so this one is added after the helpers have loaded.
      const { loadSpecs } = this;
      this.loadSpecs = () => {
        this.addReporter(new JasmineReporter(report));
        return loadSpecs.call(this);
      };
    } else if (report) {
      this.addReporter(new JasmineReporter(report));
    }
    return execute.apply(this, args);
  };
}

module.exports = { attach };
