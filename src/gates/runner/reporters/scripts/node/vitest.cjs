// The reporter for Vitest. One that is named on the command line would replace the project's own, so this one joins
// when any of Vitest's built-in reporters starts.
'use strict';

const { existsSync, writeFileSync } = require('fs');
const { join, relative } = require('path');
const { pathToFileURL } = require('url');
const { KIT, Report, Request, hideReporters, mark } = require('./report.cjs');

/** @typedef {InstanceType<typeof Report>} Report */

/**
 * @typedef {object} Task A file, a suite or a test.
 * @property {string} name
 * @property {string} [filepath]
 * @property {Task[]} [tasks]
 * @property {boolean} [fails]
 * @property {{state: string, errors?: unknown[], retryCount?: number}} [result]
 */

/** @param {Task} test @returns {import('./report.cjs').Status} */
function statusOf({ result, fails }) {
  if (result && result.state === 'fail') return 'failed';
  if (!result || result.state !== 'pass' || fails) return 'skipped';
  return result.retryCount ? 'flaky' : 'passed';
}

class VitestReporter {
  constructor() {
    /** @type {Report | undefined} */
    this.report = undefined;
  }

  /** @param {Task[]} files @param {unknown[]} errors */
  onFinished(files = [], errors = []) {
    if (!this.report) return;
    for (const file of files) this.addTask(this.report, file.filepath, [], file);
    if (errors.length > 0) this.report.add(undefined, ['unhandled errors'], 'failed', errors);
    this.report.end();
    this.report = undefined;
  }

  /**
   * Vitest 3 calls this as well as `onFinished`, and later versions only this.
   * @param {{task: Task}[]} modules
   * @param {unknown[]} errors
   */
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  onPathsCollected() {
    this.report = this.report || Report.start('vitest');
  }

  onTestRunStart() {
    this.onPathsCollected();
  }

  /** @param {Report} report @param {string | undefined} file @param {string[]} titles @param {Task} task */
  addTask(report, file, titles, task) {
    const errors = (task.result && task.result.errors) || [];
    if (!task.tasks) return report.add(file, titles, statusOf(task), errors);
    for (const child of task.tasks) this.addTask(report, file, [...titles, child.name], child);
    const isEmptyFile = titles.length === 0 && task.tasks.length === 0;
    if (errors.length > 0) report.add(file, titles, isEmptyFile ? 'unloaded' : 'failed', errors);
  }
}

/**
 * Writes the module that gives Vitest the runner of `vitest_trials.cjs`, and returns its path. Before version 3 a
 * test could not be told to run again.
 * @param {string} folder Vitest's own.
 */
function writeTrialsRunner(folder) {
  if (parseInt(require(join(folder, 'package.json')).version, 10) < 3) return undefined;
  const entry = ['dist/runners.js', 'dist/index.js'].map((file) => join(folder, file)).find(existsSync);
  const path = join(KIT, 'state/vitest_runner.mjs');
  const lines = [
    "import { createRequire } from 'node:module';",
    `import * as vitest from ${JSON.stringify(entry)};`,
    `const { withTrials } = createRequire(${JSON.stringify(__filename)})('./vitest_trials.cjs');`,
    'export default withTrials(vitest.TestRunner || vitest.VitestTestRunner, globalThis);',
  ];
  writeFileSync(path, lines.join('\n'));
  mark('trials');
  return path;
}

/** @param {any} vitest @param {string} folder Vitest's own. */
function applyRequest(vitest, folder) {
  const request = new Request();
  const pattern = request.namePattern();
  const trialsRunner = request.mutants.length > 0 ? writeTrialsRunner(folder) : undefined;
  for (const { config } of [vitest, ...(vitest.projects || [])]) {
    config.bail = Number(request.stopsAtFirstFailure);
    if (trialsRunner && !config.runner) config.runner = trialsRunner;
    if (!request.isNarrow) continue;
    const skipped = [...request.skippedFiles].map((file) => relative(config.dir || config.root, file));
    const globs = skipped.filter((file) => !file.startsWith('..')).map((file) => file.replace(/[^\w/.-]/g, '\\$&'));
    config.exclude = [...config.exclude, ...globs];
    config.passWithNoTests = true;
    if (pattern && !config.testNamePattern) config.testNamePattern = new RegExp(pattern);
  }
}

/** @param {string} folder Vitest's own. */
async function attach(folder) {
  const entry = ['dist/reporters.js', 'dist/node.js'].map((file) => join(folder, file)).find(existsSync);
  const { ReportersMap } = await import(pathToFileURL(entry || '').href);
  const joined = new WeakSet();
  for (const { prototype } of Object.values(ReportersMap)) {
    const { onInit } = prototype;
    /** @param {any} vitest */
    prototype.onInit = function (vitest) {
      if (!joined.has(vitest)) {
        joined.add(vitest);
        // Vitest copies the environment for its workers before a run starts.
        hideReporters();
        applyRequest(vitest, folder);
        vitest.reporters.push(new VitestReporter());
      }
      return onInit && onInit.call(this, vitest);
    };
  }
}

module.exports = { attach };
