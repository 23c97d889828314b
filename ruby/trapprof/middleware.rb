# frozen_string_literal: true

require "ipaddr"
require "open3"
require "stringio"
require "tmpdir"
require "uri"
require_relative "../trapprof"

module Trapprof
  # Rack middleware that answers a request for <tt>?profile=true</tt> with that request's profile.
  #
  #   use Trapprof::Middleware
  #   use Trapprof::Middleware, allow: ->(env) { env["warden"].user&.admin? }, max_times: 20
  #
  # Its parameters are taken out of the query before the application sees it. Any other request,
  # and any that +allow+ refuses, is passed on untouched.
  class Middleware
    MODES = {
      "objects" => "--objects",
      "calls" => "--calls --time",
      "cpu" => "--cpu --frequency=1000",
      "wall" => "--wall --frequency=1000"
    }.freeze

    # The view of trapprof-report, and the type of what it writes.
    PRINTERS = {
      "html" => ["--html", "text/html; charset=utf-8"],
      "text" => ["--text", "text/plain; charset=utf-8"],
      "json" => ["--json", "application/json"],
      "dot" => ["--dot", "text/plain; charset=utf-8"],
      "svg" => ["--svg", "image/svg+xml"],
      "png" => ["--png", "image/png"],
      "gif" => ["--gif", "image/gif"],
      "pdf" => ["--pdf", "application/pdf"]
    }.freeze

    FILTERS = %w[focus ignore].freeze
    PARAMETERS = %w[profile times mode printer] + FILTERS
    PROXY_HEADERS = %w[HTTP_FORWARDED HTTP_X_FORWARDED_FOR HTTP_X_REAL_IP HTTP_VIA].freeze
    # A process makes one recording at a time, however often this is mounted.
    RECORDING = Mutex.new
    private_constant :MODES, :PRINTERS, :FILTERS, :PARAMETERS, :PROXY_HEADERS, :RECORDING

    # Whether the client is on this machine. A local reverse proxy makes every client seem so.
    LOOPBACK = lambda do |env|
      PROXY_HEADERS.none? { env.key?(_1) } && IPAddr.new(env["REMOTE_ADDR"].to_s).native.loopback?
    rescue IPAddr::Error
      false
    end

    # Why a profile cannot be given, with the HTTP status that says so.
    class Refusal < StandardError
      attr_reader :status

      def initialize(status, message)
        super(message)
        @status = status
      end
    end
    private_constant :Refusal

    # +allow+ gets the Rack environment. +report+ is the path of trapprof-report.
    def initialize(app, allow: LOOPBACK, max_times: 100, report: Trapprof.report_program)
      raise ArgumentError, "allow: must respond to call" unless allow.respond_to?(:call)
      unless max_times.is_a?(Integer) && max_times.positive?
        raise ArgumentError, "max_times: must be a positive integer"
      end

      @app = app
      @allow = allow
      @max_times = max_times
      @report = report
    end

    def call(env)
      pairs = env["QUERY_STRING"].to_s.b.split("&")
      return @app.call(env) unless pairs.include?("profile=true") && @allow.call(env)

      ours, others = pairs.partition { PARAMETERS.include?(_1[/\A[^=]*/]) }
      answer(env, 200, *profile(without_ours(env, others.join("&")), decode(ours)))
    rescue Refusal => e
      answer(env, e.status, "text/plain; charset=utf-8", "trapprof: #{e.message}\n")
    end

    private

    def decode(pairs)
      URI.decode_www_form(pairs.join("&")).to_h
    rescue ArgumentError
      raise Refusal.new(400, "percent-encode the query's characters that are not ASCII")
    end

    def without_ours(env, query)
      uri = env["REQUEST_URI"]&.b&.sub(/\?.*/m) { query.empty? ? "" : "?#{query}" }
      env.merge({ "QUERY_STRING" => query, "REQUEST_URI" => uri }.compact)
    end

    def choice(parameters, name, choices)
      choices.fetch(parameters.fetch(name, choices.keys.first)) do
        raise Refusal.new(400, "#{name} must be one of #{choices.keys.join(", ")}")
      end
    end

    def repeats(parameters)
      times = Integer(parameters.fetch("times", "1"), 10, exception: false)
      return times if times&.between?(1, @max_times)

      raise Refusal.new(400, "times must be a number from 1 to #{@max_times}")
    end

    def filters(parameters)
      parameters.slice(*FILTERS).map do |name, pattern|
        raise Refusal.new(400, "#{name} must not hold a NUL") if pattern.include?("\0")

        "--#{name}=#{pattern}"
      end
    end

    # The type and the bytes of the report.
    def profile(env, parameters)
      options = choice(parameters, "mode", MODES)
      view, type = choice(parameters, "printer", PRINTERS)
      arguments = [view, *filters(parameters)]
      requests = copies(env, repeats(parameters))

      Dir.mktmpdir("trapprof") do |directory|
        path = File.join(directory, "request.tprof")
        record(path, options) { requests.each { serve(_1) } }
        # The server's other threads were recorded too, with their requests.
        [type, report(*arguments, "--thread=#{Trapprof.thread_id}", path)]
      end
    end

    # An application changes its environment, and uses its input up.
    def copies(env, times)
      return [env] if times == 1

      input = env["rack.input"]&.read
      Array.new(times) { input ? env.merge("rack.input" => StringIO.new(input.b)) : env.dup }
    end

    def record(path, options)
      raise Refusal.new(409, "another request is being profiled") unless RECORDING.try_lock

      begin
        start(path, options)
        begin
          yield
        ensure
          Trapprof.stop
        end
      ensure
        RECORDING.unlock
      end
    end

    def start(path, options)
      raise Refusal.new(409, "this process is being recorded already") if Trapprof.running?

      Trapprof.start(path, options)
    rescue SystemCallError => e
      raise Refusal.new(500, e.message)
    end

    # A body may do its work only as it is read.
    def serve(env)
      _, _, body = @app.call(env)
      body.respond_to?(:each) ? body.each { nil } : body.call(StringIO.new)
    ensure
      body.close if body.respond_to?(:close)
    end

    def report(*arguments)
      output, errors, status = Open3.capture3(@report, *arguments, binmode: true)
      return output if status.success?

      raise Refusal.new(500, errors.force_encoding(Encoding::UTF_8).scrub.strip)
    rescue SystemCallError => e
      raise Refusal.new(500, "cannot run #{@report} (#{e.message}): pass its path as report:")
    end

    def answer(env, status, type, bytes)
      headers = { "content-type" => type, "content-length" => bytes.bytesize.to_s,
                  "cache-control" => "no-store", "x-content-type-options" => "nosniff" }
      [status, headers, env["REQUEST_METHOD"] == "HEAD" ? [] : [bytes]]
    end
  end
end
