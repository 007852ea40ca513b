// The file in which one run of a runner reports, and what Galley asks of that run.
'use strict';

// These are taken now, since tests may replace them.
const { closeSync, existsSync, openSync, readFileSync, writeFileSync, writeSync } = require('fs');
const { dirname, join } = require('path');
const { stringify } = JSON;

const KIT = dirname(__dirname);
const PRELOAD = `--require "${KIT}/node/preload.cjs"`;

/** @typedef {'passed' | 'flaky' | 'skipped' | 'failed' | 'unfinished' | 'unloaded'} Status */

/** @param {string | undefined} searchPath */
function isObserved(searchPath) {
  return (searchPath || '').split(':').includes(KIT);
}

/** Leaves the environment as the tests would have it without Galley. Returns the old values of what it changed. */
function hideReporters() {
  /** @param {string} value */
  const withoutFolders = (value) => value.split(':').filter((folder) => !folder.startsWith(KIT)).join(':');
  /** @type {Record<string, (value: string) => string>} */
  const cleaners = {
    PATH: withoutFolders,
    PYTHONPATH: withoutFolders,
    NODE_OPTIONS: (value) => value.split(PRELOAD).join('').trim(),
    RUBYOPT: (value) => value.replace(`-r${KIT}/ruby/preload.rb`, '').trim(),
  };
  /** @type {Record<string, string>} */
  const before = {};
  for (const [name, clean] of Object.entries(cleaners)) {
    const value = process.env[name];
    if (!value || !value.includes(KIT)) continue;
    before[name] = value;
    process.env[name] = clean(value);
    if (!process.env[name]) delete process.env[name];
  }
  return before;
}

/** @param {string} name */
function requested(name) {
  return readFileSync(join(KIT, 'request', name), 'utf8').split('\n').filter(Boolean);
}

/** Tells Galley, or the run's other processes, that something has happened. @param {string} name */
function mark(name) {
  writeFileSync(join(KIT, 'state', name), '');
}

/** @param {string} name */
function hasMark(name) {
  return existsSync(join(KIT, 'state', name));
}

/** @param {string} text */
function escapeRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** The part of the tests that Galley needs. */
class Request {
  constructor() {
    this.skippedFiles = new Set(requested('skipped-files'));
    this.tests = new Set(requested('tests'));
    this.isNarrow = this.skippedFiles.size + this.tests.size > 0;
    this.stopsAtFirstFailure = requested('stop').length > 0;
    const [deadlineMs, ...mutants] = requested('trials').map(Number);
    /** The mutants to try inside this run. */
    this.mutants = mutants;
    /** The time at which to stop that. */
    this.deadlineMs = deadlineMs;
  }

  /** A pattern for the full names of the tests, or nothing if all are wanted. */
  namePattern() {
    return this.tests.size > 0 ? `(${[...this.tests].map(escapeRegExp).join('|')})\\s*$` : undefined;
  }

  /** Whether the run may end, since a test in some process has failed. */
  isSettled() {
    return this.stopsAtFirstFailure && hasMark('failed');
  }
}

/** @param {any} error What a test threw, or the runner's account of that. */
function textOf(error) {
  const message = String((error && error.message) || (error && error.stack ? '' : error) || '');
  const stack = String((error && error.stack) || '');
  const lines = (stack.includes(message) ? stack : `${message}\n${stack}`).split('\n');
  const text = lines.filter((line) => !/^\s+at .*(\/node_modules\/|node:|\/preload\.cjs)/.test(line)).join('\n');
  return text.length > 8000 ? `${text.slice(0, 4000)}\n${text.slice(-4000)}` : text;
}

let isAnyOpen = false;

class Report {
  /**
   * Starts a report, unless one is open. Then it is a test that has started the runner.
   * @param {string} runner
   */
  static start(runner) {
    return isAnyOpen ? undefined : new Report(runner);
  }

  /** @param {string} runner */
  constructor(runner) {
    isAnyOpen = true;
    this.hidden = hideReporters();
    const name = `${runner}.${process.pid}-${process.hrtime().join('-')}.events`;
    this.descriptor = openSync(join(KIT, 'state', name), 'a');
    this.hasFailure = false;
    this.hasEnded = false;
  }

  /**
   * @param {string | undefined} file
   * @param {string[]} titles The suites and then the test, or none for a whole file.
   * @param {Status} status
   * @param {unknown[]} errors
   */
  add(file, titles, status, errors = []) {
    const message = errors.map(textOf).join('\n');
    this.write({ event: 'titled', file, path: titles.map(String), status, message });
    if (!this.hasFailure && ['failed', 'unfinished', 'unloaded'].includes(status)) {
      this.hasFailure = true;
      mark('failed');
    }
  }

  end() {
    if (this.hasEnded) return;
    this.write({ event: 'end' });
    closeSync(this.descriptor);
    Object.assign(process.env, this.hidden);
    this.hasEnded = true;
    isAnyOpen = false;
  }

  /** @param {object} event */
  write(event) {
    if (!this.hasEnded) writeSync(this.descriptor, `${stringify(event)}\n`);
  }
}

module.exports = { KIT, PRELOAD, Report, Request, escapeRegExp, hasMark, hideReporters, isObserved, mark };
