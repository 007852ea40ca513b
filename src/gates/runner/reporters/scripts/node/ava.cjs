// The reporter for AVA. It hears what the workers tell the main process.
'use strict';

const { join } = require('path');
const { pathToFileURL } = require('url');
const { Report, hideReporters } = require('./report.cjs');

/** @typedef {InstanceType<typeof Report>} Report */

/**
 * @typedef {object} StateChange
 * @property {string} type
 * @property {string} [testFile]
 * @property {string} title
 * @property {boolean} [skip]
 * @property {boolean} [todo]
 * @property {boolean} [knownFailing]
 * @property {{message?: string, stack?: string, formattedDetails?: {label: string, formatted: string}[]}} [err]
 */

const FILE_FAULTS = ['uncaught-exception', 'unhandled-rejection', 'worker-failed', 'process-exit', 'missing-ava-import'];

/** @param {StateChange} change */
function errorsOf({ err, type }) {
  const details = (err && err.formattedDetails) || [];
  return [...details.map(({ label, formatted }) => `${label}\n${formatted}`), err || type];
}

class Listener {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    /** The tests that have no result yet, by their file. @type {Map<string | undefined, Set<string>>} */
    this.pending = new Map();
    /** @type {Set<string | undefined>} */
    this.brokenFiles = new Set();
    process.on('exit', () => this.onEnd());
  }

  /** @param {StateChange} change */
  onChange(change) {
    const { type, testFile, title } = change;
    const pending = this.pending.get(testFile) || new Set();
    if (type === 'selected-test') {
      this.pending.set(testFile, pending);
      if (change.skip || change.todo) this.report.add(testFile, [title], 'skipped');
      else pending.add(title);
    } else if (type === 'test-passed') {
      pending.delete(title);
      this.report.add(testFile, [title], change.knownFailing ? 'skipped' : 'passed');
    } else if (type === 'test-failed' || type === 'hook-failed') {
      pending.delete(title);
      this.report.add(testFile, [title], 'failed', errorsOf(change));
    } else if (FILE_FAULTS.includes(type) && !this.brokenFiles.has(testFile)) {
      this.brokenFiles.add(testFile);
      this.report.add(testFile, [], this.pending.has(testFile) ? 'failed' : 'unloaded', errorsOf(change));
    }
  }

  onEnd() {
    for (const [file, titles] of this.pending) {
      for (const title of titles) this.report.add(file, [title], 'unfinished');
    }
    this.report.end();
  }
}

/** @param {string} folder AVA's own. */
async function attach(folder) {
  // Most of AVA's other modules throw if they are imported before it has read its settings.
  const { default: RunStatus } = await import(pathToFileURL(join(folder, 'lib/run-status.js')).href);
  const { emitStateChange } = RunStatus.prototype;
  /** @type {Listener | undefined} */
  let listener;
  hideReporters();
  const given = process.argv.splice(2).filter((argument) => argument !== '--fail-fast');
  process.argv.push('--no-fail-fast', ...given);

  /** @param {StateChange} change */
  RunStatus.prototype.emitStateChange = function (change) {
    listener = listener || new Listener(new Report('ava'));
    listener.onChange(change);
    return emitStateChange.call(this, change);
  };
}

module.exports = { attach };
