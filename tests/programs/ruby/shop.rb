# A small program with methods of every kind.
module Priced
  def price = @cents / 100.0
end

class Item
  include Priced
  attr_reader :name

  def initialize(number)
    @name = "item #{number}"
    @cents = number
  end

  def self.stock(count) = Array.new(count) { new(_1) }
end

class Shop
  KEPT = []

  def initialize = @items = Item.stock(50)
  def total = @items.sum(&:price)
  def labels = @items.map { |item| [item.name.upcase, { price: item.price }] }
  def keep = KEPT << Object.new
  def buffer = "x" * 100_000
  def refuse = raise(ArgumentError)
  define_method(:open?) { true }

  def day
    total
    labels
    keep
    buffer
    open?
    refuse
  rescue ArgumentError
    nil
  end
end

def work = Shop.new.then { |shop| 200.times { shop.day } }

work if $PROGRAM_NAME == __FILE__
