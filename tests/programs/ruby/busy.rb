# Methods that take known shares of the time. Prints how long two of them took, in nanoseconds.
def clock = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

def spin(seconds)
  finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
  while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
    count = 0
    count += 1 while count < 20_000
  end
end

def timed(name)
  start = clock
  yield
  puts "#{name} #{clock - start}"
end

def heavy = spin(0.6)
def light = spin(0.2)
def nap = sleep(0.5)
def nap_in_thread = sleep(0.3)
def collect
  8.times do
    GC.disable
    200_000.times { "x" * 30 }
    GC.enable
    GC.start
  end
end

KEPT = Array.new(300_000) { [_1] }
thread = Thread.new { timed("Object#nap_in_thread") { nap_in_thread } }
timed("Object#nap") { nap }
thread.join
heavy
light
before = GC.count
collect
puts "collections #{GC.count - before}"
