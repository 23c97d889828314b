# Things that a hook can break. Usage: hazards.rb NAME
def garbage(count) = Array.new(count) { "string #{_1}" }.sum(&:size)

def threads = Array.new(4) { Thread.new { garbage(20_000) } }.sum(&:value)

def fibers
  all = Array.new(50) { Fiber.new { 20.times { Fiber.yield(garbage(20)) } } }
  Array.new(10) { all.sum(&:resume) }.sum + (1..).each.then { |numbers| numbers.next + numbers.next }
end

def forks
  garbage(1000)
  Process.wait(fork { exit(garbage(30_000) % 100) })
  $?.exitstatus
end

def stress
  GC.stress = true
  garbage(15)
ensure
  GC.stress = false
end

def compaction
  kept = Array.new(50_000) { "kept #{_1}" }.select.with_index { |_, index| index % 7 == 0 }
  GC.compact
  kept.sum(&:size) + garbage(1000)
end

def evals
  Array.new(600) do |number|
    GC.start if number % 50 == 0
    eval("def made_#{number} = Object.new", binding, "made_#{number}.rb")
    send("made_#{number}")
    Object.remove_method("made_#{number}")
  end.size
end

def ractors
  Warning[:experimental] = false
  garbage(1000) + Array.new(2) { Ractor.new { garbage(100_000) } }.sum { _1.respond_to?(:value) ? _1.value : _1.take } + garbage(1000)
end

def recursion(depth = 2000) = depth == 0 ? garbage(10) : recursion(depth - 1) + 1

def overflow
  nested = []
  100_000.times { nested = [nested] }
  # The first fills Ruby's own stack, and the second the machine's.
  [-> { recursion(1_000_000) }, -> { nested.hash }].count do
    _1.call
    false
  rescue SystemStackError
    true
  end
end

at_exit { puts garbage(10) }
puts send(ARGV[0])
