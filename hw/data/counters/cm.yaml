# The connection manager's count of each kind of message.
"{req,mra,rej,rep,rtu,dreq,drep,sidr_req,sidr_rep,lap,apr}": 0
