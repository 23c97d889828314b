# Three named threads make 1,000, 2,000 and 3,000 orders. Usage: threads.rb in_turn | together
class Order; end

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
def work(rounds) = rounds.times { 500.times { Order.new }; sleep 0.02 }
def alpha = work(2)
def beta = work(4)
def gamma = work(6)

%w[alpha beta gamma].map do |name|
  thread = Thread.new do
    Thread.current.name = name
    start = now
    send(name)
    puts "#{name} #{now - start}"
  end
  sleep 0.05 if ARGV[0] == "in_turn" && thread.join
  thread
end.each(&:join)
