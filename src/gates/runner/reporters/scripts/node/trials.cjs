// Tries mutants inside a run, by repeating each test with the mutants that it reaches.
//
// Modules are not loaded anew, so state could carry over. A test is therefore repeated once with no mutant, and again
// after each one, and every such attempt has to pass along the same path as the first. What is in doubt gets no verdict,
// and Galley gives it a run of its own. So does a mutant that is reached outside a test, as when a module loads.
'use strict';

// These are taken now, since tests may replace them.
const { now } = Date;
const { hrtime } = process;
const { Request, hasMark, mark } = require('./report.cjs');
const { Watchdog } = require('./watchdog.cjs');

/** A mutant loops without end once its attempt has both asked this many times more switches, and taken this long. */
const ENDLESS = { askFactor: 100, timeFactor: 10, graceMs: 250 };

/**
 * @typedef {object} Attempt One run of one test.
 * @property {number | undefined} mutant The one that is on.
 * @property {Map<number, number>} path How often each switch was asked, if none is on.
 * @property {number} asked How often any was.
 * @property {number} startedMs
 * @property {number} tookMs
 * @property {boolean} passed
 * @property {boolean} isEndless
 * @property {Attempt} [usual] The test's first attempt, if a mutant is on.
 */

const request = new Request();
const watchdog = new Watchdog();
/** The mutants that are still to be tried in this process. */
const open = new Set(request.mutants);
/** Each test that is being repeated. @type {Map<object, {plan: Generator<Attempt, boolean>, next: Attempt}>} */
const repeated = new Map();
/** @type {Attempt | undefined} */
let running;
/** @type {number | undefined} */
let latestMutant;

function clockMs() {
  const [seconds, nanoseconds] = hrtime();
  return seconds * 1e3 + nanoseconds / 1e6;
}

/** @param {number} [mutant] @param {Attempt} [usual] @returns {Attempt} */
function newAttempt(mutant, usual) {
  return { mutant, usual, path: new Map(), asked: 0, startedMs: 0, tookMs: 0, passed: false, isEndless: false };
}

/** Answers a switch. With no answer, it goes by its files. @param {number} number */
function isOn(number) {
  if (!running) {
    open.delete(number);
    return undefined;
  }
  running.asked += 1;
  if (!running.usual) {
    running.path.set(number, (running.path.get(number) || 0) + 1);
    return undefined;
  }
  if (running.asked > running.usual.asked * ENDLESS.askFactor) {
    running.isEndless = clockMs() - running.startedMs > running.usual.tookMs * ENDLESS.timeFactor + ENDLESS.graceMs;
    if (running.isEndless) throw new Error('The mutant loops without end');
  }
  return number === running.mutant;
}

/** @param {number} mutant */
function isOpen(mutant) {
  if (open.has(mutant) && (hasMark(`noticed-${mutant}`) || hasMark(`suspect-${mutant}`))) open.delete(mutant);
  return open.has(mutant) && now() < request.deadlineMs;
}

/** Repeats a test with no mutant, and returns whether it went as at `first`. @param {Attempt} first */
function* goesAsBefore(first) {
  const again = newAttempt();
  yield again;
  const isSamePath = [...first.path].every(([number, count]) => again.path.get(number) === count);
  return again.passed && again.asked === first.asked && isSamePath;
}

/** Yields a test's attempts, and returns its result, which is that of the first. @returns {Generator<Attempt, boolean>} */
function* planAttempts() {
  const first = newAttempt();
  yield first;
  const reached = [...first.path.keys()];
  if (!first.passed || !reached.some(isOpen) || !(yield* goesAsBefore(first))) return first.passed;
  for (const mutant of reached) {
    if (!isOpen(mutant)) continue;
    const trial = newAttempt(mutant, first);
    yield trial;
    if (!(yield* goesAsBefore(first))) {
      mark(`suspect-${mutant}`);
      break;
    }
    mark(trial.passed && !trial.isEndless ? `survived-${mutant}` : `noticed-${mutant}`);
  }
  return true;
}

/** Work that a mutant has left behind may fail later, and end the run. */
function blameLatestMutant() {
  mark(`suspect-${latestMutant}`);
}

/** Lets the switches of the code that runs in `scope`, a global object, ask this module. @param {object} scope */
function answerSwitchesIn(scope) {
  Object.defineProperty(scope, 'galleyTrial', { value: isOn, configurable: true });
}

/** A runner calls this before each attempt of a test. @param {object} test */
function begin(test) {
  let repetition = repeated.get(test);
  if (!repetition) {
    const plan = planAttempts();
    repetition = { plan, next: /** @type {Attempt} */ (plan.next().value) };
    repeated.set(test, repetition);
  }
  running = repetition.next;
  if (running.mutant !== undefined && running.usual) {
    if (latestMutant === undefined) {
      process.on('unhandledRejection', blameLatestMutant);
      process.on('exit', () => running && blameLatestMutant());
    }
    latestMutant = running.mutant;
    watchdog.watch(running.mutant, running.usual.tookMs);
  }
  running.startedMs = clockMs();
}

/**
 * A runner calls this after each attempt, and is told to repeat the test or what its result is.
 * @param {object} test
 * @param {boolean} passed
 * @returns {'again' | 'passed' | 'failed'}
 */
function end(test, passed) {
  const repetition = repeated.get(test);
  if (!repetition || !running) return passed ? 'passed' : 'failed';
  running.passed = passed;
  running.tookMs = clockMs() - running.startedMs;
  const hadMutant = running.mutant !== undefined;
  running = undefined;
  // The attempt after a mutant's is watched as well, since it may hang on what that one left.
  if (!hadMutant) watchdog.rest();
  const step = repetition.plan.next();
  if (!step.done) {
    repetition.next = step.value;
    return 'again';
  }
  repeated.delete(test);
  return step.value ? 'passed' : 'failed';
}

/** Runners repeat a test by retrying it. So it gets this many retries, and this error whenever it is to run again. */
const RETRIES = 1e6;
const AGAIN = new Error('Galley repeats this test to try a mutant');

module.exports = { AGAIN, RETRIES, answerSwitchesIn, begin, end };
