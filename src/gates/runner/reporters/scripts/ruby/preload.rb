# frozen_string_literal: true

# Ruby loads this before each program of a check. It waits for a test runner to be defined, and attaches its reporter.
#
# It requires no library: that would settle on a version of it before Bundler can.
module GalleyReporters
  KIT = File.dirname(__dir__)
  STARTING_FOLDER = Dir.pwd

  # The file in which one run of a runner reports.
  class Report
    class << self
      # While one is open, any other run in this process was started by a test.
      attr_accessor :current #: Report?

      #: (String) { (Report?) -> untyped } -> untyped
      def around(runner)
        return yield(nil) if current

        self.current = new(runner)
        result = yield(current)
        current.finish
        self.current = nil
        result
      end
    end

    #: (String) -> void
    def initialize(runner)
      GalleyReporters.hide
      @file = File.open("#{KIT}/state/#{runner}.#{Process.pid}-#{Random.new_seed}.events", 'ab')
      @file.sync = true
    end

    # `path` is the suites and then the test, or empty for a whole file.
    #: (String, String?, Array[String], String, ?String) -> void
    def add(kind, file, path, status, message = '')
      message = "#{message[0, 4000]}\n#{message[-4000, 4000]}" if message.size > 8000
      file = file ? json(File.expand_path(file, STARTING_FOLDER)) : 'null'
      path = path.map { |part| json(part) }.join(',')
      @file.write(%({"event":"#{kind}","file":#{file},"path":[#{path}],"status":"#{status}",) +
                  %("message":#{json(message)}}\n))
    end

    #: () -> void
    def finish
      @file.write(%({"event":"end"}\n))
      @file.close
    end

    private

    #: (String) -> String
    def json(text)
      escaped = text.to_s.dup.force_encoding('UTF-8').scrub.gsub(/["\\\x00-\x1f]/) { |mark| format('\u%04x', mark.ord) }
      %("#{escaped}")
    end
  end

  # Leaves the environment as the tests would have it without Galley.
  #: () -> void
  def self.hide
    ENV.select { |_, value| value.include?(KIT) }.each do |name, value|
      rest = if name.end_with?('PATH')
               value.split(':').reject { |folder| folder.start_with?(KIT) }.join(':')
             else
               value.sub(%(--require "#{KIT}/node/preload.cjs"), '').sub("-r#{KIT}/ruby/preload.rb", '').strip
             end
      ENV[name] = rest.empty? ? nil : rest
    end
  end

  # The file that defines a test's method.
  #: (Module, String) -> String?
  def self.file_of(owner, method)
    owner.method_defined?(method) ? owner.instance_method(method).source_location&.first : nil
  end

  # Wraps `RSpec::Core::Runner`.
  module RSpecRun
    #: (*untyped) -> untyped
    def run_specs(*)
      Report.around('rspec') do |report|
        @configuration.force(fail_fast: false) if report
        @configuration.backtrace_exclusion_patterns << Regexp.new(Regexp.escape(KIT))
        status = super
        RSpecRun.add_all(report, @configuration.reporter.examples) if report
        status
      end
    end

    #: (Report, Array[untyped]) -> void
    def self.add_all(report, examples)
      # Examples may run in a random order, and namesakes are told apart by their place.
      examples.sort_by { |example| example.metadata[:scoped_id].split(':').map(&:to_i) }.each do |example|
        result = example.execution_result
        status = { passed: 'passed', failed: 'failed' }.fetch(result.status, 'skipped')
        status = 'skipped' if RSpec.configuration.dry_run?
        message = result.exception ? "#{result.exception.message}\n#{example.location}" : ''
        report.add('titled', example.metadata[:rerun_file_path], titles_of(example), status, message)
      end
    end

    # RSpec names an example that has no title by its last matcher or by its line, and neither is stable.
    #: (untyped) -> Array[String]
    def self.titles_of(example)
      group = example.example_group
      titles = group.parent_groups.reverse.map(&:description)
      titles << (untitled?(example) ? "example #{group.examples.index(example).to_i + 1}" : example.description)
    end

    #: (untyped) -> bool
    def self.untitled?(example)
      example.metadata[:description_args].join.empty?
    end
  end

  # Wraps `Minitest` itself.
  module MinitestRun
    #: (*untyped) -> untyped
    def run(*)
      Report.around('minitest') { super }
    end
  end

  # Wraps `Minitest::CompositeReporter`, which stays when a plugin replaces the reporters in it.
  module MinitestResults
    #: (untyped) -> untyped
    def record(result)
      MinitestResults.add(Report.current, result) if Report.current && MinitestResults.claim(self)
      super
    end

    #: () -> untyped
    def start
      MinitestResults.claim(self)
      super
    end

    # Whether `reporter` is the first to start. Any other is made by a test.
    #: (untyped) -> bool
    def self.claim(reporter)
      (@outermost ||= reporter).equal?(reporter)
    end

    #: (Report, untyped) -> void
    def self.add(report, result)
      status = result.passed? ? 'passed' : 'failed'
      owner = result.respond_to?(:klass) ? result.klass : result.class.name
      file = result.respond_to?(:source_location) ? result.source_location&.first : nil
      # A spec's method is named by its number and then its title, and a new spec would move the later ones.
      title = result.name.to_s[/\Atest_\d{4}_(.*)/m, 1]
      report.add(title ? 'titled' : 'function', file, [owner.to_s, title || result.name],
                 result.skipped? ? 'skipped' : status, result.passed? ? '' : result.to_s)
    end
  end

  # Wraps `Test::Unit::UI::TestRunnerMediator`.
  module TestUnitRun
    #: (*untyped) -> untyped
    def run(*)
      Report.around('test-unit') do |report|
        TestUnitRun.listen(self, report) if report
        super
      end
    end

    #: (untyped, Report) -> void
    def self.listen(mediator, report)
      faults = []
      mediator.add_listener(Test::Unit::TestResult::FAULT) { |fault| faults << fault }
      mediator.add_listener(Test::Unit::TestCase::FINISHED_OBJECT) do |test|
        add(report, test, faults)
        faults.clear
      end
    end

    #: (Report, untyped, Array[untyped]) -> void
    def self.add(report, test, faults)
      kinds = faults.map { |fault| fault.class.name.split('::').last }
      status = (kinds & %w[Omission Pending]).empty? ? 'passed' : 'skipped'
      status = 'failed' unless (kinds & %w[Failure Error]).empty?
      name = test.data_label ? "#{test.method_name}[#{test.data_label}]" : test.method_name
      report.add('function', GalleyReporters.file_of(test.class, test.method_name), [test.class.name.to_s, name],
                 status, faults.map(&:long_display).join("\n"))
    end
  end

  NAME_OF = Module.instance_method(:name)

  TracePoint.new(:end) do |point|
    defined = point.self
    case NAME_OF.bind(defined).call
    when 'RSpec::Core::Runner' then defined.prepend(RSpecRun)
    when 'Test::Unit::UI::TestRunnerMediator' then defined.prepend(TestUnitRun)
    when 'Minitest::CompositeReporter'
      defined.prepend(MinitestResults)
      Minitest.singleton_class.prepend(MinitestRun)
    end
  end.enable
end
