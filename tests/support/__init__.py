"""What the tests share: real repositories, a stand-in model server, and sample knowledge."""
