// The reporter for Jest. It joins the reporters in the settings that Jest has read.
'use strict';

const { Report, Request, escapeRegExp, mark } = require('./report.cjs');

/**
 * @typedef {object} TestResult
 * @property {string[]} ancestorTitles
 * @property {string} title
 * @property {string} status
 * @property {string[]} failureMessages
 * @property {boolean} [failing]
 * @property {number} [invocations]
 */

/** @param {TestResult} test @returns {import('./report.cjs').Status} */
function statusOf(test) {
  if (test.status === 'failed') return 'failed';
  // A test that is declared with `test.failing` passes by failing.
  if (test.status !== 'passed' || test.failing) return 'skipped';
  return (test.invocations || 1) > 1 ? 'flaky' : 'passed';
}

class JestReporter {
  onRunStart() {
    this.report = Report.start('jest');
  }

  /**
   * @param {unknown} _test
   * @param {{testFilePath: string, testResults: TestResult[], testExecError?: unknown, failureMessage?: string}} file
   */
  onTestResult(_test, file) {
    if (!this.report) return;
    for (const test of file.testResults) {
      this.report.add(file.testFilePath, [...test.ancestorTitles, test.title], statusOf(test), test.failureMessages);
    }
    if (file.testExecError) {
      const status = file.testResults.length === 0 ? 'unloaded' : 'failed';
      this.report.add(file.testFilePath, [], status, [file.failureMessage || file.testExecError]);
    }
  }

  onRunComplete() {
    if (this.report) this.report.end();
  }

  getLastError() {}

  /** @param {{readConfigs?: (...args: unknown[]) => any}} jestConfig */
  static attach(jestConfig) {
    const { readConfigs } = jestConfig;
    if (!readConfigs) return;
    Reflect.set(jestConfig, 'readConfigs', (/** @type {unknown[]} */ ...args) => {
      const read = readConfigs(...args);
      return read.then ? read.then(withReporter) : withReporter(read);
    });
  }
}

/** @param {{globalConfig: any, configs: any[]}} read */
function withReporter(read) {
  const request = new Request();
  const globalConfig = {
    ...read.globalConfig,
    reporters: [...(read.globalConfig.reporters || [['default', {}]]), [__filename, {}]],
    bail: Number(request.stopsAtFirstFailure),
  };
  if (request.isNarrow) {
    globalConfig.testNamePattern = globalConfig.testNamePattern || request.namePattern();
    globalConfig.passWithNoTests = true;
  }
  const triesMutants = request.mutants.length > 0;
  if (request.isNarrow || request.stopsAtFirstFailure || triesMutants) globalConfig.collectCoverage = false;
  if (triesMutants) mark('trials');
  const skipped = [...request.skippedFiles].map((file) => `^${escapeRegExp(file)}$`);
  const configs = read.configs.map((config) => ({
    ...config,
    testPathIgnorePatterns: [...config.testPathIgnorePatterns, ...skipped],
    ...(triesMutants && { testRunner: require.resolve('./jest_trials.cjs'), galleyTestRunner: config.testRunner }),
  }));
  return { ...read, globalConfig: Object.freeze(globalConfig), configs: configs.map(Object.freeze) };
}

module.exports = JestReporter;
