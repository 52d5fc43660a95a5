from _aim import first_legal


class Agent:
    def act(self, view):
        return first_legal(view)
