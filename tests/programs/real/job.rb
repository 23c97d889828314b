# Threads, fibers, exceptions, a signal, a fork and a collection.
$stdout.sync = true
p (1..3).map { |n| Thread.new { (1..300 * n).map(&:to_s).join.size } }.map(&:value)
letters = Enumerator.new { |out| ("a".."e").each { |letter| out << letter } }
p Array.new(5) { letters.next }
p (1..100).count { |n| Integer(n.odd? ? "x" : "1") && false rescue true }
signalled = Queue.new
trap("USR1") { signalled << :signalled }
Process.kill("USR1", $$)
p signalled.pop
p Process.wait2(fork { exit! 5 })[1].exitstatus
GC.start
puts `echo child`
