# Every method of trapprof.rb, with another thread running as in a server.
require "trapprof"

def inside = Array.new(1000) { Object.new }
def outside = Array.new(1000) { Object.new }
def sampled = Trapprof.sample

Thread.new { sleep } if ARGV[0] == "threaded"
outside
p Trapprof.running?
p Trapprof.start("first.tprof") { inside.size + (Trapprof.running? ? 1 : 0) }
outside
Trapprof.start("second.tprof", "--calls")
3.times { sampled }
Trapprof.pause
outside
Trapprof.resume
inside
p Trapprof.stop, Trapprof.stop, Trapprof.running?
begin
  Trapprof.start("third.tprof", "--no-such-option")
rescue SystemCallError => e
  puts e.message
end
