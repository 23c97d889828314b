# die leaves by longjmp; also a signal, a child, threads and modules in C.
use strict;
use threads;
use List::Util 'sum';
use POSIX ();

my %lengths = map { ("key$_" => length("x" x ($_ % 50))) } 1 .. 2000;
print sum(values %lengths), "\n";
print scalar(grep { !eval { die "odd\n" if $_ % 2; 1 } } 1 .. 100), "\n";
$SIG{USR1} = sub { print "signalled\n" };
kill USR1 => $$;
print `echo child`;
print join(",", map { $_->join } map { threads->create(sub { $_[0] * 2 }, $_) } 1 .. 2), "\n";
