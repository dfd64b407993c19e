"""All of judgewatch's logic. Private: programs import `judgewatch`."""
