# Makes objects of classes that die, move and get their names late. Prints how many of each.
require "json"

module Shop
  class Order; end
  class Basket < Array; end
end

MADE = Hash.new(0)

def make(klass, count, name = klass.name)
  MADE[name] += count
  Array.new(count) { klass.new }
end

def work
  make(Shop::Order, 500).first.define_singleton_method(:own) { 1 }
  make(Shop::Basket, 70)
  late = Class.new
  late.new
  make(Object.const_set(:Late, late), 30)
  300.times do |number|
    make(Object.const_set("Brief#{number}", Class.new), number + 1)
    Object.send(:remove_const, "Brief#{number}")
    GC.start if number % 60 == 0
  end
  GC.compact
  make(Shop::Order, 500)
end

work
puts JSON.generate(MADE)
