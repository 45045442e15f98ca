"""The demo's invented products."""

from typing import NamedTuple

# Best-sellers first, each with its price.
SHELVES = """
    Whole milk 1.20, Bananas 1.10, Bread 1.80, Eggs 2.60, Apples 2.20, Tomatoes 1.90, Cheddar 3.40,
    Coffee 5.90, Potatoes 1.70, Yogurt 0.90, Onions 1.00, Chicken 6.50, Butter 2.50, Cola 1.60,
    Spaghetti 1.30, Beer 7.20, Orange juice 2.30, Oat milk 1.90, Cereal 3.10, Chocolate 1.80, Tea 2.70,
    Rice 1.90, Strawberries 3.50, Tortilla chips 2.00, Lettuce 1.10, Ham 2.80, Red wine 8.90, Diapers 9.50,
    Diet cola 1.60, Ground beef 5.20, Carrots 0.90, Salmon 7.80, Flour 1.10, Lemons 1.40, Margarine 1.70,
    Mozzarella 1.50, Cookies 1.90, Ice cream 3.90, Sugar 1.20, Jam 2.40, Cream 1.40, Olive oil 6.90,
    Gin 17.50, Tomato sauce 1.70, Parmesan 4.20, Salsa 2.10, Burger buns 1.60, Ketchup 2.20, Basil 1.30,
    Baby wipes 2.30, Tonic water 1.20, Limes 1.30, Brie 3.60, Crackers 1.70, Guacamole 2.60,
    Baking powder 0.80, Coconut milk 1.60, Curry paste 2.40, Coffee filters 1.50, Honey 4.40
"""
DEPARTMENTS = {
    "Produce": {
        "Fruit": "bananas apples strawberries",
        "Citrus": "lemons limes",
        "Vegetables": "potatoes onions carrots",
        "Salad": "tomatoes lettuce basil",
    },
    "Chilled": {
        "Milk": "whole-milk oat-milk",
        "Eggs": "eggs",
        "Cheese": "cheddar mozzarella parmesan brie",
        "Fats": "butter margarine olive-oil",
        "Desserts": "yogurt cream ice-cream",
        "Meat and fish": "chicken ham ground-beef salmon",
    },
    "Pantry": {
        "Bakery": "bread burger-buns",
        "Pasta and rice": "spaghetti rice",
        "Sauces": "tomato-sauce ketchup curry-paste coconut-milk",
        "Baking": "flour sugar baking-powder",
        "Breakfast": "cereal jam honey",
        "Sweets": "chocolate cookies",
        "Snacks": "tortilla-chips crackers",
        "Dips": "salsa guacamole",
    },
    "Drinks": {
        "Hot drinks": "coffee tea",
        "Soft drinks": "cola diet-cola orange-juice tonic-water",
        "Alcohol": "beer red-wine gin",
    },
    "Household": {"Baby": "diapers baby-wipes", "Kitchen": "coffee-filters"},
}


class Product(NamedTuple):
    sku: str
    name: str
    price: str
    category: str
    department: str


def products() -> list[Product]:
    places = {
        sku: (category, department)
        for department, categories in DEPARTMENTS.items()
        for category, skus in categories.items()
        for sku in skus.split()
    }
    found = []
    for entry in SHELVES.split(","):
        name, _, price = entry.strip().rpartition(" ")
        sku = name.lower().replace(" ", "-")
        found.append(Product(sku, name, price, *places[sku]))
    return found
