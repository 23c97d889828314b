# Runs a job's `work` under trapprof and under one of Ruby's own counters at once, and prints that
# counter's figures as JSON. Usage: oracles.rb gc_stat|stackprof|tracepoint JOB PROFILE
require "json"
require "trapprof"

oracle, job, profile = ARGV
require File.expand_path(job)

# The work is a method of its own on the stack, so that both sides can leave the rest out.
def measured
  before = GC.stat(:total_allocated_objects)
  work
  GC.stat(:total_allocated_objects) - before
end

def name_of(owner, method)
  return "#{owner.name || "#<#{owner.class}>"}##{method}" unless owner.singleton_class?

  owner.inspect[/\A#<Class:([\w:]+)>\z/, 1]&.then { "#{_1}.#{method}" }
end

case oracle
when "gc_stat"
  # Once before, since the first call from each place makes a cache object.
  def (warm = Object.new).work = nil
  2.times { warm.send(:measured) }
  puts JSON.dump(Trapprof.start(profile) { measured })
when "stackprof"
  require "stackprof"
  counts = Hash.new(0)
  result = Trapprof.start(profile) { StackProf.run(mode: :object) { work } }
  result[:frames].each_value { counts[_1[:name]] += _1[:samples] }
  puts JSON.dump(counts)
when "tracepoint"
  seen = Hash.new { |hash, owner| hash[owner] = Hash.new(0) }.compare_by_identity
  trace = TracePoint.new(:call, :c_call) { seen[_1.defined_class][_1.method_id] += 1 }
  Trapprof.start(profile, "--calls") { trace.enable { work } }
  counts = Hash.new(0)
  seen.each { |owner, methods| methods.each { |id, count| counts[name_of(owner, id)] += count } }
  puts JSON.dump(counts)
end
