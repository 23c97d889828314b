# frozen_string_literal: true

# Profiles a part of a Ruby program.
#
#   Trapprof.start("checkout.tprof") { shop.checkout }
#   Trapprof.start("calls.tprof", "--calls --time")
#   ...
#   Trapprof.stop
module Trapprof
  # Where the library lies, seen from here: in a checkout, and in an installation.
  PLACES = %w[../build ../.. ../../* ../../../lib64].freeze
  private_constant :PLACES

  class << self
    # Records into the file +path+, with trapprof's recording +options+. Given a block, it records
    # that and returns its value. Raises a SystemCallError that says why if it cannot start.
    def start(path = nil, options = "--objects", &block)
      # No method is called between the start and the block, so none of ours is counted.
      case result = native_start(path && File.path(path), options)
      when 0 then return unless block
      else raise SystemCallError.new(native_error, -result)
      end

      begin
        yield
      ensure
        native_stop
      end
    end

    # Ends the recording. Returns whether there was one.
    def stop = native_stop == 0

    def running? = native_running != 0

    # Records the caller's stack once. Returns whether a recording is running.
    def sample = native_sample == 0

    # Pauses nest. After --paused, the first resume starts the recording.
    def pause = native_pause == 0
    def resume = native_resume == 0

    # The trapprof-report that was built or installed with the library; else the one on the PATH.
    def report_program
      %w[. ../bin ../../bin].map { File.expand_path("#{_1}/trapprof-report", File.dirname(library)) }
                            .find { File.executable?(_1) } || "trapprof-report"
    end

    private

    # The copy that is preloaded, if one is: two would patch each other.
    def library
      File.foreach("/proc/self/maps", mode: "rb").filter_map { _1[%r{/.*/libtrapprof\.so$}n] }.first ||
        Dir.glob(PLACES.map { "#{_1}/libtrapprof.so" }, base: __dir__, sort: false)
           .map { File.expand_path(_1, __dir__) }.find { same_word_size?(_1) } ||
        raise(LoadError, "libtrapprof.so is not beside #{__FILE__}: preload it with LD_PRELOAD")
    end

    def same_word_size?(path) = File.binread(path, 1, 4).ord * 4 == [nil].pack("p").size
  end

  require library
  unless respond_to?(:native_start)
    raise LoadError, "trapprof does not know Ruby #{RUBY_VERSION}: run the program under trapprof"
  end

  private_class_method(*singleton_methods.grep(/\Anative_/))
end
