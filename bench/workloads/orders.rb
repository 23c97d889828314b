Item = Struct.new(:name, :price)

class Order
  def initialize(number)
    @items = Array.new(5) { |i| Item.new("item-#{number}-#{i}", i * 3) }
  end

  def lines
    @items.map { |item| [item.name.upcase, item.price.to_s].join(": ") }
  end
end

puts((1..100_000).sum { |number| Order.new(number).lines.sum(&:size) })
