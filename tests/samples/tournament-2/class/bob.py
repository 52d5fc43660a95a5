from _aim import first_legal


class Agent:
    def act(self, view):
        if view.turns == 3:
            print("giving up")
            raise RuntimeError("lost")
        return first_legal(view)
